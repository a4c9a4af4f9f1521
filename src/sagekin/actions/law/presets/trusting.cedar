@id("delete-workspace")
permit (principal, action == Action::"delete", resource)
when { resource.place == "workspace" && resource.undoable };

@id("sandboxed-commands")
permit (principal, action == Action::"command", resource);
