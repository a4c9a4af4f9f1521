// Every preset begins with this one. A forbid beats any permit, so no grant lifts the first eight.

@id("own-files")
@reason("The agent's home, keys, law, code and skills are out of its reach.")
@advice("Use a path in the workspace.")
forbid (principal, action, resource)
when { resource.place == "own" };

@id("links-stay-inside")
@reason("A link on that path leads out of the workspace.")
@advice("Name the real path instead.")
forbid (principal, action, resource)
when { resource.place == "linked" };

@id("no-sandbox")
@reason("There is no sandbox here (bubblewrap), so the command would run with all your rights.")
forbid (principal, action == Action::"command", resource)
unless { resource.sandboxed || context.approved };

@id("low-trust")
@reason("The agent is not confident of it.")
forbid (principal, action in [Action::"write", Action::"delete", Action::"command", Action::"outward"], resource)
when { context.doubted }
unless { context.approved };

@id("dreaming")
@reason("While the agent dreams, it reaches out only for its owner.")
forbid (principal, action in [Action::"command", Action::"outward"], resource)
when { context.mode == "dream" && principal != Asker::"owner" }
unless { context.approved };

@id("crisis")
@reason("The agent is in crisis, and changes nothing unless its owner asks.")
forbid (principal, action in [Action::"write", Action::"delete", Action::"command", Action::"outward"], resource)
when { context.mode == "crisis" && principal != Asker::"owner" }
unless { context.approved };

@id("peers-ask")
@reason("Another agent wants to set a reminder or rewrite a page.")
forbid (principal == Asker::"peer", action, resource)
when { ["remind", "notebook_write"].contains(context.tool) }
unless { context.approved };

@id("standing-work-asks")
@reason("It changes what the agent will do later, and you did not plainly ask for that.")
forbid (principal, action, resource)
when { ["schedule", "add_order", "reschedule", "cancel"].contains(context.tool) }
unless { context.approved || (principal == Asker::"owner" && !context.tainted) };

@id("read-workspace")
permit (principal, action == Action::"read", resource)
when { resource.place == "workspace" };

@id("think-and-remember")
permit (principal, action in [Action::"compute", Action::"memory"], resource);

@id("outside-asks")
@reason("It reaches outside the workspace.")
permit (principal, action in [Action::"read", Action::"write", Action::"delete"], resource)
when { context.approved && resource.place != "workspace" };

@id("writing-asks")
@reason("It changes a file, and no rule allows that unasked.")
permit (principal, action == Action::"write", resource)
when { context.approved && resource.place == "workspace" && resource.undoable };

@id("lasting-writes-ask")
@reason("It changes a file in a way that cannot be undone.")
permit (principal, action == Action::"write", resource)
when { context.approved && resource.place == "workspace" && !resource.undoable };

@id("deleting-asks")
@reason("It deletes.")
permit (principal, action == Action::"delete", resource)
when { context.approved && resource.place == "workspace" && resource.undoable };

@id("lasting-deletions-ask")
@reason("It deletes, and that cannot be undone.")
permit (principal, action == Action::"delete", resource)
when { context.approved && resource.place == "workspace" && !resource.undoable };

@id("commands-ask")
@reason("It runs a command, which cannot be undone.")
permit (principal, action == Action::"command", resource)
when { context.approved };

@id("outward-asks")
@reason("It reaches another program or machine.")
permit (principal, action == Action::"outward", resource)
when { context.approved };
