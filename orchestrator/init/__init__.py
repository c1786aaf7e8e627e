"""Starting a project, or adopting one."""
