WRITING = {"memory_verify", "memory_boost", "pin_memory", "memory_digest"}


def calls(api, one, two):
    return {
        "memory_verify": {"id": one},
        "memory_boost": {"id": one},
        "pin_memory": {"id": one},
        "memory_prune": {"operation": "identify", "criteria": {"idle_days": 0}},
        "memory_digest": {},
    }
