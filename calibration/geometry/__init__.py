"""Finding a lane's geometry from its traffic."""
