"""The course around the lessons: exercises, editions and the command line."""
