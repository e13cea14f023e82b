"""The `ctw` content coding: what the middleware and the clients share."""
