"""From the arguments of ``fit`` and ``predict`` to encoded rows and targets."""
