"""The searches for sensors whose log-odds add up, exactly or nearly so."""
