"""The speed and memory of the running service: python -m benchmarks.service [NAME ...]"""
