"""From files to baskets and tables, and from those to items."""
