"""Names the project of a folder, exactly as the hook does."""

from memsys_hooks.project import current_project, project_of_remote

__all__ = ["current_project", "project_of_remote"]
