"""The Unified Robot Description Format. docs/urdf.md lists the reader's rules."""
