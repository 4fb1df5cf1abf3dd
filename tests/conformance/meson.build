# For scripts/conformance.
shared_module('as-root', 'as-root.c', include_directories: includes)
