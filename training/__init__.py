"""Corpora, recipes, fitting, export and evaluation."""
