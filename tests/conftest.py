from hypothesis import settings

settings.register_profile("askless", deadline=None, derandomize=True, max_examples=60)
settings.load_profile("askless")
