"""The `Transducer`, its predictors and joiners, and a package for each encoder family."""
