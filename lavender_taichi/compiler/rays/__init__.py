"""What rays can hit, and the rays themselves."""
