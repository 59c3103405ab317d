"""Recognises well-known libraries by the names that manifests list and code imports."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple


class Framework(NamedTuple):
    name: str
    # The library's purpose. The values web, api, cli and worker also set the type of any entry
    # point that uses the library.
    role: str


_KNOWN = {
    "Python": {
        "api": "FastAPI Flask Starlette Sanic Tornado",
        "web": "Django Streamlit Gradio",
        "cli": "Click Typer",
        "worker": "Celery Dramatiq",
        "testing": "pytest unittest Hypothesis",
        "library": "SQLAlchemy Pydantic NumPy SciPy pandas Matplotlib PyTorch=torch TensorFlow",
    },
    "JavaScript": {
        "api": "Express Fastify Koa Hono NestJS=@nestjs",
        "web": "Next.js=next Nuxt React React=react-dom Vue Svelte Angular=@angular Electron",
        "cli": "Commander yargs",
        "worker": "BullMQ",
        "testing": "Jest Jest=@jest Vitest Mocha Playwright=@playwright Cypress node:test",
        "library": "TypeScript Vite webpack Redux Prisma=@prisma Tailwind=tailwindcss",
    },
    "Go": {
        "api": "Gin=github.com/gin-gonic/gin Echo=github.com/labstack/echo"
        " Fiber=github.com/gofiber/fiber chi=github.com/go-chi/chi gRPC=google.golang.org/grpc",
        "cli": "Cobra=github.com/spf13/cobra",
        "testing": "Testify=github.com/stretchr/testify",
        "library": "GORM=gorm.io/gorm",
    },
    "Rust": {
        "api": "Axum Actix=actix_web Rocket",
        "cli": "clap",
        "library": "Tokio Serde Diesel SQLx",
    },
    "Java": {
        "api": "Spring=org.springframework Quarkus=io.quarkus",
        "cli": "picocli picocli=info.picocli",
        "testing": "JUnit JUnit=org.junit TestNG=org.testng Mockito=org.mockito",
        "library": "Hibernate=org.hibernate",
    },
    "C": {
        "testing": "GoogleTest=gtest Catch2",
        "library": "Boost OpenSSL Qt=qt5 Qt=qt6",
    },
}
_SAME_LIBRARIES = {"TypeScript": "JavaScript", "C++": "C"}
_BY_PACKAGE = {
    (language, (entry.partition("=")[2] or entry).lower().replace("-", "_")): Framework(
        entry.partition("=")[0], role
    )
    for language, roles in _KNOWN.items()
    for role, entries in roles.items()
    for entry in entries.split()
}


@lru_cache(maxsize=4096)
def framework_of(language: str, package: str) -> Framework | None:
    """Return the known library for a package or a path in it, such as `django.db`, or None."""
    language, package = _SAME_LIBRARIES.get(language, language), package.lower().replace("-", "_")
    ends = (found.start() for found in re.finditer(r"[./:]|$", package))
    return next(filter(None, (_BY_PACKAGE.get((language, package[:end])) for end in ends)), None)


def frameworks_of(language: str, packages: Iterable[str]) -> list[Framework]:
    return sorted({found for package in packages if (found := framework_of(language, package))})
