"""The colours of the figures. Real and synthetic are Okabe and Ito's, which colour-blind readers can tell apart."""

REAL, SYNTHETIC = "#0072b2", "#d55e00"
INK, MUTED, RULE, HIDDEN = "#1c232b", "#56616d", "#e3e7eb", "#e9ebee"
GOOD, DOUBTFUL, BAD = "#006b54", "#8a5a00", "#b3261e"
