"""`check`: whether a live server still answers as a cassette says."""
