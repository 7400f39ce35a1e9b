"""Motions to follow for their own sake: from files or a sentence, with no scene and no task."""
