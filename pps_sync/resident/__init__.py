"""The one long-lived process of a home and folder that watches, embeds and answers the others."""
