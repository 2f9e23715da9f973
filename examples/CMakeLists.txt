# Each example is a project of its own, which tests/package builds against an installation.
add_subdirectory(heat EXCLUDE_FROM_ALL)
