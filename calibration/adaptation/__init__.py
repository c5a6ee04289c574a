"""Fitting a wheel model to one site, from a recording that nobody has labelled."""
