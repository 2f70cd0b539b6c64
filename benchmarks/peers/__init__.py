"""Other libraries that give error bars, one a file, and Errorbar's comparison with them."""
