"""One page for a reader who has no notebook. It makes only public calls.

`report` computes a decomposition for each model. `summary` puts them into sentences,
`figures` has the display's own code draw them, and `page` fills the Jinja2 `templates`.
"""
