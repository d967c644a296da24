"""The impulses that hold an island's rows over one step. It knows rows and coordinates, and no shape or joint."""
