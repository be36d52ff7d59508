"""The keys of an intent, with their types, defaults and meaning."""
