"""What figures and the HTML page show beyond a result's own fields, worked out so that `report` need only draw it."""
