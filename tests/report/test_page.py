from html.parser import HTMLParser


def test_the_page_is_self_contained_and_leads_with_the_verdict(cli, odd_names):
    tags, page = [], cli.ok("nested-cv", odd_names, "--format", "html")
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags} and "<b>x" not in page
    assert [attributes["src"][:10] for _, attributes in tags if "src" in attributes] == ["data:image"]
    assert page.index("Test error:") < page.index("<table>") < page.index("stratified by class")
