"""Scripts that build the bundled data and the site. They are not part of the package."""
