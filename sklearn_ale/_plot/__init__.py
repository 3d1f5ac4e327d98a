"""Draw effects. Only the display's ``from_*`` constructors know of models.

`maker` turns effects into `panels` of `series`, which are plain data. `layout` finds
axes for them, and `drawing` hands each to `curves`, `dots` or `surfaces`. A `Canvas` on
each axes remembers what is there, so that a second model can be drawn on top.
matplotlib is imported only when something is drawn.
"""
