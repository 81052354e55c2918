"""What the behaviour tests share: a project to run, and other engines to read it with."""
