"""Recordings in, rows of numbers out. Only decoding and measuring need the audio extra."""
