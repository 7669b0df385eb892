"""The implementation. Programs and plugins import the public modules beside this package."""
