"""The HTML and Markdown report, and the glossary."""
