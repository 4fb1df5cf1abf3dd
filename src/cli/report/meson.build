cli_dependencies += analysis_dep
has_verb = false
