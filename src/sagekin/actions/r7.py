"""An act as a Web4 R7 document: rules, role, request, reference, resource, result, reputation."""

from sagekin.actions.acts import Act

_STATUS = {"done": "success", "failed": "failure", "pending": "pending", "unknown": "in_progress"}
# Web4 moves talent, training and temperament by these shares of 0.02 * (quality - 0.5).
_TRUST_STEP = 0.02 * (0.4 * 1.0 + 0.3 * 0.8 + 0.3 * 0.6)


def document(act: Act, agent: str, log: str, gate: str) -> dict[str, object]:
    """`agent` and `gate` are LCT ids. The gate is the agent itself unless there is a warden."""
    decision, outcome = act.decision, act.outcome
    action_id, role = f"r7:{log}:{act.seq}", f"{agent}:role:{act.tool}"
    target = decision.targets[0] if decision else None
    named = (target.path or target.host or target.command) if target else ""
    rules: dict[str, object] = {
        "lawHash": f"sha256:{decision.law}" if decision else "",
        "society": gate,
    }
    witnesses = []
    if decision:
        rules["prohibitions" if decision.verdict == "deny" else "permissions"] = [decision.rule]
        witnesses = [
            {"lct": gate, "attestation": decision.verdict, "signature": decision.signature}
        ]
    result: dict[str, object] = {
        "status": _STATUS.get(act.status, "cancelled"),
        "resourceConsumed": {"seconds": outcome.seconds if outcome else 0},
    }
    if act.status in {"failed", "denied"}:
        result["error"] = {"message": act.result or act.reason}
    elif outcome:
        result["output"] = {"text": outcome.text}
    r7: dict[str, object] = {
        "@context": ["https://web4.io/contexts/r7-action.jsonld"],
        "@type": "R7Action",
        "action_id": action_id,
        "timestamp": act.time,
        "rules": rules,
        "role": {"actor": agent, "roleLCT": role},
        "request": {"action": act.tool, "target": named, "parameters": act.args},
        "reference": {"witnesses": witnesses},
        "resource": {},
        "result": result,
    }
    if outcome:
        r7["reputation"] = {
            "subject_lct": agent,
            "role_lct": role,
            "action_id": action_id,
            "net_trust_change": round(_TRUST_STEP * (-0.5 if outcome.failed else 0.5), 4),
            "net_value_change": 0,
        }
    return r7
