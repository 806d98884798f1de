WRITING = set()


def calls(api, one, two):
    return {
        "rag_search": {"query": "climbs"},
        "learning": {"operation": "apply", "query": "climbs"},
        "procedure": {"operation": "search", "query": "climbs"},
    }
