"""The tab's server: a plain WSGI application, with its routes, catalog, cache and jobs."""
