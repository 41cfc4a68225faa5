"""Every guess about a table. `decide` lists them, and changes nothing. `apply` carries them out."""
