"""NYU-Depth v2 and SUN RGB-D, read in place as they are published."""
