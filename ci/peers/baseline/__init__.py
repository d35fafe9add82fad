"""What a maintainer would write with existing tools. It runs in the interpreter of a build."""
