"""The default bundle: nine languages in one label space, distilled from larger encoders."""
