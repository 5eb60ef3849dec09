"""The parts of the report that need a model. They are called only for a mote with a `problem`."""
