"""Tree ensembles: one format, one reader per library, one kernel."""
