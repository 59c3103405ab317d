"""The job that has an LLM write down what each finished conversation teaches."""
