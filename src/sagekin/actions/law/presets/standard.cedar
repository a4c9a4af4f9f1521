// Git runs what it finds under .git, with no sandbox, so a write there is as good as a command.
@id("write-workspace")
permit (principal, action == Action::"write", resource)
when { resource.place == "workspace" && resource.undoable }
unless { resource.path like "*/.git" || resource.path like "*/.git/*" };
