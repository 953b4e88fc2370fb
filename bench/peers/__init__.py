"""The Python pipelines that weakstream is compared with. baseline.py is their entry point; docs/speed.md describes the method."""
