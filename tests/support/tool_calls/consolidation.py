WRITING = set()


def calls(api, one, two):
    return {
        "memory_consolidate": {"operation": "weight", "ids": [one]},
        "memory_summarize": {"ids": [one, two]},
        "hippocampal_consolidation": {"operation": "status"},
        "memory_trace": {"id": one},
        "memory_impact": {"id": one},
        "memory_provenance": {"operation": "trace", "id": one},
    }
