"""What sensors read: `formulas` over any scalar, `kernels` of them, the procedure `sense`, and its tables."""
