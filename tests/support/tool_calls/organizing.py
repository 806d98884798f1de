WRITING = set()


def calls(api, one, two):
    return {
        "contradiction_check": {"content": "the marmoset never climbs"},
        "memory_organize": {"operation": "cluster", "min_cosine": 0.1},
    }
