WRITING = set()


def calls(api, one, two):
    return {}
