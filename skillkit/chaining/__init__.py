"""Skills one after another in one scene, with no reset between them."""
